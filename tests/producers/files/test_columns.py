import pytest

from antrail.eventlog.errors import AntrailError


@pytest.mark.parametrize(
    "content",
    [
        "USER_ID,ITEM_ID,TIMESTAMP,EVENT_TYPE,EVENT_VALUE\n1,2,1600000000,click,\n",
        "timestamp,visitorid,event,itemid,transactionid\n1600000000000,1,addtocart,2,\n",
        "user_id:token\titem_id:token\ttimestamp:float\n1\t2\t1600000000\n",
        "feedback_type,user_id,item_id,time_stamp\nstar,1,2,2020-09-13 12:26:40 +0000 UTC\n",
        '{"FeedbackType":"star","UserId":"1","ItemId":"2","Timestamp":"2020-09-13T12:26:40Z"}',
        "Customer ID,Session ID,Title,Product ID,Date,Time\n1,9,Tea,2,13/09/2020,12:26:40\n",
        "date,user,item,timestamp\n2020-09-13,1,2,1600000000\n",
        "user,item,time,was_clicked,is_mobile\n1,2,1600000000,1,0\n",
        "user,item,time,avg_rating,rating_count\n1,2,1600000000,4.5,10\n",
        "user item time\n1 2 1600000000\n",
    ],
)
def test_usual_names_are_recognised(read, content):
    reading = read(content)
    assert reading.events == [("1", "like", "2")]
    assert reading["time"] == [1_600_000_000_000_000]


@pytest.mark.parametrize("separator", ["::", "\t", ","])
def test_movielens_needs_no_header(read, separator):
    reading = read(separator.join(["196", "0242", "3", "881250949"]))
    assert (reading.events, reading["value"]) == ([("196", "rating", "0242")], [3])


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("user_id,visitor_id,item\n1,2,3\n", "--columns user=user_id or --columns user=visitor_id"),
        ("1,Dota 2,play\n", "no header: 1='1', 2='Dota 2', 3='play'. Add --columns user="),
        ("kunde,item\n1,2\n", "1='kunde', 2='item'. Add --columns user=COLUMN,"),
        ("user,item,seen\n1,2,2020-01-01\n", "--columns time=seen if it is, or --columns time= if"),
        ("user,item,date,time\n1,2,2020-01-01,0.5\n", "--columns time=date or --columns time=time"),
        ("user,item,what\n1,2,dislike\n", "--columns type=what if it is"),
        ("user,item,Created On\n1,2,Jan 5 2024\n", "--columns 'time=Created On' if it is"),
        ("user,item,viewed_on\n1,2,20240105\n", "--columns time=viewed_on if it is"),
        ("user,item,viewed_on\n1,2,1700000000\n", "--columns time=viewed_on if it is"),
        ("user,item,Sale Date\n1,2,45322.5\n", "--columns 'time=Sale Date' if it is"),
        ("user,item,My Rating\n1,2,1\n", "--columns 'value=My Rating' if it is"),
        ("user,item,review_score\n1,2,1\n", "--columns value=review_score if it is"),
        ("user,item,qty_ordered\n1,2,-1\n", "--columns quantity=qty_ordered if it is"),
        ("user,item,activity\n1,2,remove\n1,3,view\n", "--columns type=activity if it is"),
        ("user,item,impressions,clicks\n1,2,10,0\n", "--columns items= if not"),
        ("user,item,date\n1,2,31012024\n", "--columns time=date if it counts seconds"),
        ("user,item,date\n1,2,240110\n", "--columns time=date if it counts seconds"),
        ('{"user":{"id":1,"plan":"free"},"item":2}', "Give each row one user id"),
        ("user,item,liked\n1,2,0\n", "--columns clicked=liked if it is"),
        ("user,item,is_purchased\n1,2,No\n", "--columns clicked=is_purchased if it is"),
        ("user,item,score,clicked\n1,2,0.8,1\n", "--columns value=score if it is"),
        ("user,item,clicked_item\n1,2,3\n", "--columns clicked=clicked_item if it is"),
        ("user,item,label\n1,2,promo\n", "--columns clicked= to leave it out"),
        ("user,item,type,clicked\n1,2,view,0\n", "--types view=impression to go by the flag"),
        ("user,item,type,label\n1,2,buy,0\n", "--columns clicked= to go by the type"),
    ],
)
def test_an_unclear_file_says_what_to_add(read, content, advice):
    with pytest.raises(AntrailError) as error:
        read(content)
    assert advice in str(error.value)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("a,1,click\n", {"user": 1, "item": 2, "type": 3}),
        ("Kunde,Artikel\na,1\n", {"user": 1, "item": 2}),
        ("Bericht\nKunde;Artikel\na;1\n", {"user": "kunde", "item": "Artikel"}),
        ("user_id,visitor_id,item\nb,a,1\n", {"user": "visitor_id"}),
        ("user,item,date\na,1,soon\n", {"time": ""}),
        ("user,item,type,rating\na,1,Movie,3\n", {"type": "", "value": ""}),
    ],
)
def test_columns_can_be_chosen(read, content, columns):
    assert read(content, columns=columns).events == [("a", "like", "1")]


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"usr": 1}, "no role 'usr'"), ({"user": 3}, "no column '3'"), ({"item": "x"}, "no column")],
)
def test_a_wrong_choice_is_named(read, columns, message):
    with pytest.raises(AntrailError, match=message):
        read("user,item\na,b\n", columns=columns)


@pytest.mark.parametrize(
    "content",
    [
        '{"user":"ob","type":"forget"}\n',
        '{"user":"ob","type":"forget","why":"asked"}\n',
        "user,type\nob,forget\n",
    ],
)
def test_erasures_need_no_item_column(read, content):
    assert read(content).events == [("ob", "forget", None)]
