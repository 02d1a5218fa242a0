from benchmarks.news_site import SitePlan, simulate

SMALL = SitePlan(readers=200, days=4, warm_up_days=1, articles_a_day=10, visits_an_hour=30)


def test_a_site_that_feeds_its_clicks_back_shows_every_new_article_to_a_bounded_share():
    exploring, plain = simulate(plan=SMALL), simulate({"lists.exploration": 0}, SMALL)
    assert exploring.shown == 1
    assert plain.shown < 0.95
    assert exploring.widest_trial <= 0.4
