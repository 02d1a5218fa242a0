import pytest

from antrail.eventlog.common.errors import AntrailError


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
        ("uid,item,seen\n1,2,2020-01-01\n", "--columns time=seen if it is, or --columns time= if"),
        ("user,item,date,time\n1,2,2020-01-01,0.5\n", "--columns time=date or --columns time=time"),
        ("uid,item,what\n1,2,dislike\n", "--columns type=what if it is"),
        ("uid,item,Created On\n1,2,Jan 5 2024\n", "--columns 'time=Created On' if it is"),
        ("uid,item,viewed_on\n1,2,20240105\n", "--columns time=viewed_on if it is"),
        ("uid,item,viewed_on\n1,2,1700000000\n", "--columns time=viewed_on if it is"),
        ("user,item,Sale Date\n1,2,45322.5\n", "--columns 'time=Sale Date' if it is"),
        ("user,item,My Rating\n1,2,1\n", "--columns 'value=My Rating' if it is"),
        ("user,item,review_score\n1,2,1\n", "--columns value=review_score if it is"),
        ("user,item,qty_ordered\n1,2,-1\n", "--columns quantity=qty_ordered if it is"),
        ("user,item,activity\n1,2,remove\n1,3,view\n", "--columns type=activity if it is"),
        ("user,item,impressions,clicks\n1,2,10,0\n", "--columns items= if not"),
        ("user,item,date\n1,2,31012024\n", "--columns time=date if it counts seconds"),
        ("user,item,date\n1,2,240110\n", "--columns time=date if it counts seconds"),
        ("user,item,items\n1,2,a|b\n", "--columns items=items if those items were shown"),
        ("user,item,item\n1,2,3\n", "--columns item=2 or --columns item=3"),
        ('{"kunde":1,"item":2}\n{"item":3}', "1='kunde', 2='item'. Add --columns user=COLUMN,"),
        ("user,item,liked\n1,2,0\n", "--columns clicked=liked if it is"),
        ("user,item,is_purchased\n1,2,No\n", "--columns clicked=is_purchased if it is"),
        ("uid,item,score,clicked\n1,2,0.8,1\n", "--columns value=score if it is"),
        ("user,item,clicked_item\n1,2,3\n", "--columns clicked=clicked_item if it is"),
        ("uid,item,label\n1,2,promo\n", "--columns clicked= to leave it out"),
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


@pytest.mark.parametrize(("name", "value"), [("liked", 1), ("qty_ordered", 2), ("verb", "view")])
def test_a_table_is_asked_about_though_its_first_rows_are_plain_likes(read, name, value):
    with pytest.raises(AntrailError, match=f"'{name}' could be the event's"):
        read(f"user,item,{name}\n" + f"a,x,{value}\n" * 2)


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


@pytest.mark.parametrize(
    ("content", "advice", "events"),
    [
        (
            "3,77,12,fav,1600000009\n3,78,12,buy,1600000001\n",
            "user=1,item=2,type=4,time=5",
            [("3", "like", "78")],
        ),
        (
            "1\tA\t1/31/2020 9:05:58 AM\tk1 k2\tk5-0 k6-1\n"
            "2\tB\t1/31/2020 9:06:00 AM\t\tk5-0 k7-0\n3\tC\t1/31/2020 9:07:00 AM\tk1\tk5-0 k8-0\n",
            "user=2,items=5,time=3",
            [("A", "impression", "k5"), ("A", "impression", "k6"), ("A", "like", "k6")],
        ),
        ("A9,B01,5.0,1600000000\nA8,B02,2.0,1600000001\n", "user=1,item=2,value=3,time=4", []),
        ("1500000001,x,1600000000\n1500000002,y,1600000001\n", "user=1,item=2,time=3", []),
    ],
)
def test_advice_for_a_table_without_a_header_names_all_its_columns(read, content, advice, events):
    with pytest.raises(AntrailError, match=f"Add --columns {advice} if"):
        read(content)
    reading = read(content, columns=dict(pair.split("=") for pair in advice.split(",")))
    assert reading.events[: len(events)] == events
    assert None not in reading["time"]


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("3,77,1600000000\n", "user=1,item=2,time=3 if it is"),
        ("3,77,2024-01-31\n", "user=1,item=2,time=3 if it is"),
        ("kunde,artikel,wann\n3,77,1600000000\n", "user=1,item=2,time=wann if it is"),
        ("3,77,buy\n3,78,dislike\n", "user=1,item=2,type=3 if it is"),
        ("3,k5-0 k6-1\n", "Give --columns user=1,items=2"),
    ],
)
def test_choosing_the_user_and_the_item_drops_nothing_unasked(read, content, advice):
    with pytest.raises(AntrailError, match=advice):
        read(content, columns={"user": 1, "item": 2})


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("user,history,item,price\na,1 2,3,4\n", "Not read: history, price"),
        ('{"user":1,"properties":{"sku":2,"size":"M"}}', "Not read: properties.size"),
        ("user,item,birthday,label\na,x,1990-01-01,new\n", "Not read: birthday, label"),
        ("user,item,\na,x,\n", None),
    ],
)
def test_the_summary_names_the_columns_that_were_not_read(read, content, line):
    lines = [text for text in read(content).summary.lines() if text.startswith("Not read")]
    assert lines == ([line] if line else [])


def test_any_nested_field_can_be_chosen(read):
    content = '{"who":1,"context":{"page":{"code":"p"}}}\n{"who":2}'
    reading = read(content, columns={"user": "who", "item": "context.page.code"})
    assert (reading.events, reading.skips) == ([("1", "like", "p")], {"no item": 1})


def test_a_session_stands_in_for_a_blank_user_unless_it_is_turned_off(read):
    content = "session_id,user_id,item\n1,,x\n2,9,y\n,,z\n"
    reading = read(content)
    assert (reading["user"], reading.skips) == (["1", "9"], {"no user": 1})
    assert "session_id stood in where the user was blank" in reading.summary.lines()
    assert read(content, columns={"anonymous": ""})["user"] == ["9"]


def test_a_session_that_has_a_users_number_is_asked_about(read):
    content = "session_id,user_id,item\n1,,x\n2,1,y\n"
    with pytest.raises(AntrailError, match="its id 1 is also a user's"):
        read(content)
    assert read(content, columns={"anonymous": "session_id"})["user"] == ["1", "1"]


def test_a_container_is_read_though_its_first_cells_are_blank(read):
    reading = read("user,item,properties\n" + "a,x,\n" * 50 + 'a,x,"{""qty"": -1}"\n')
    assert reading.events[-2:] == [("a", "like", "x"), ("a", "dislike", "x")]
