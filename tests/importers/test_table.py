import re
import zipfile

import pytest

from robotrial.core.errors import InputError
from robotrial.importers import cells, table
from robotrial.importers.formats import workbook as reader
from tests.importers.tables import imported, scores, workbook

CLEAN = """policy,task,scene,success,progression
π0.5,fold,1,true,1.0
base,fold,1,false,0.25
π0.5,fold,2,,
base,fold,2,true,1.0
"""
RIGHT = [
    ("π0.5", "fold", 1, True, 1.0),
    ("base", "fold", 1, False, 0.25),
    ("π0.5", "fold", 2, "unscored"),
    ("base", "fold", 2, True, 1.0),
]
HEAD = ["policy", "task", "scene", "success", "progression"]
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";").replace("0.25", "0,25").replace("1.0", "1,0"),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "title": 'Success; by policy, "first" try\n\n,,,,\n' + CLEAN,
    "empty rows and columns": "".join(f",{row},,\n,,,\n" for row in CLEAN.splitlines()),
    "padding": CLEAN.replace(",", " ,\xa0").replace("base ", ' "base" '),
    "case": CLEAN.replace(",".join(HEAD), "Policy,TASK,Scene ID,Success?,Progression (0-1)")
    .replace("base,fold,2,true", "BASE,Fold,2.0,YES")
    .replace("false", "0.0"),
    "percent": CLEAN.replace("0.25", "25 %").replace("1.0", "4/4"),
    "percent header": CLEAN.replace("ion", "ion (%)").replace("0.25", "25").replace("1.0", "100"),
    "full width": CLEAN.replace("0.25", "０．２５"),
    "names retyped": CLEAN.replace("base,fold,2", "ｂａｓｅ,fold.,2"),
    "joined": CLEAN.replace("base,fold,2", ",".join(HEAD) + "\nbase,fold,2"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_gives_the_same_trials(tmp_path, form):
    run = imported(tmp_path, SAVED[form])
    assert scores(run) == RIGHT
    assert run.plan.trials == imported(tmp_path, CLEAN, out="clean").plan.trials


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,fold,3,maybe,", "row 8, column D (success): 'maybe' is neither"),
        ("a,fold,3,x,", "row 8, column D (success)"),
        ("a,fold,3,1.5,", "row 8, column D (success)"),
        ("a,fold,3,1,3", "row 8, column E (progression): '3' is not a share"),
        ("a,fold,3,1,0,5", "row 8, column F (no header): '5' lies beyond"),
        ("a,fold,,,", "row 8, column C (scene): the cell names no scene"),
        ("Total,,,7,", "row 8, column D (success): '7' is in a row that looks like a total"),
        ('a,"fold,3,1,\nb,fold,3,1,', "row 8: a quotation mark is left open"),
        ("Base,fold,01,1,", "row 5: this row is there again, in row 8"),
    ],
)
def test_a_doubtful_row_is_refused_by_its_place_and_leaves_nothing(tmp_path, row, message):
    with pytest.raises(InputError, match=re.escape(message)):
        imported(tmp_path, f"Trial 3\n\n{CLEAN}{row}\n")
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("policy,task,sucess\na,b,1", "--column success=sucess"),
        ("task,success\nb,1", "names no policy"),
        ("policy,task,success,Success\na,b,1,0", "and column D (Success) have the same header"),
        ("policy,task,success,trial\na,b,1,1\na,b,1,1", "is there again, in row 3"),
        ("policy,task,success\n", "holds no rollouts"),
        ("policy,task,success\ncafé,b,1".encode("cp1252"), "line 2: not UTF-8"),
        (b"PK\x03\x04 cut short", "not a readable XLSX"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        imported(tmp_path, content)


def test_thousands_are_read_only_where_they_cannot_be_decimals():
    assert [cells.whole(c) for c in ("1,200", "1.200", "1 000", "900.0")] == [1200, 1200, 1000, 900]
    with pytest.raises(ValueError, match="could be 1 or 1000"):
        cells.whole("1.000")


def test_without_scenes_each_row_is_its_own_and_other_columns_are_kept(tmp_path):
    run = imported(tmp_path, "policy,task,success,Lab,notes\na,t,1,B2,ok\na,t,1,B2,ok\nb,t,,,dark")
    assert not run.plan.paired
    assert scores(run) == [
        ("a", "t", 0, True, None),
        ("a", "t", 1, True, None),
        ("b", "t", 2, "unscored"),
    ]
    assert len({trial.id for trial in run.plan.trials}) == 3
    assert [a.opening.extra for a in run.attempts] == [{"Lab": "B2"}] * 2 + [{"note": "dark"}]


def test_a_workbook_with_merges_percentages_and_other_sheets(tmp_path):
    def edit(book):
        book["data"].merge_cells("A1:E1")
        book["data"].merge_cells("B3:B6")
        book["data"].merge_cells("C3:C4")
        book["data"]["E4"].number_format = "0%"
        book["old"].sheet_state = "hidden"

    rows = [["Results"], HEAD, ["π0.5", "fold", 1, True, 1], ["base", None, None, False, 0.25]]
    rows += [["π0.5", None, 2], ["base", None, 2.0, 1, "100%"]]
    path = workbook(tmp_path / "t.xlsx", edit, about=[["Read me"]], data=rows, old=rows)
    assert scores(imported(tmp_path, path)) == RIGHT


def test_sheets_are_joined_unless_one_may_copy_another(tmp_path):
    a, b = ([["policy", "task", "success"], [name, "t", 1]] for name in "ab")
    assert len(imported(tmp_path, workbook(tmp_path / "t.xlsx", a=a, b=b)).attempts) == 2
    with pytest.raises(InputError, match=r"sheet 'copy', row 2: .* may be a copy"):
        imported(tmp_path, workbook(tmp_path / "t.xlsx", a=a, copy=a), out="other")


def test_a_formula_without_a_result_is_not_taken_for_unscored(tmp_path):
    path = workbook(tmp_path / "t.xlsx", data=[HEAD, ["a", "t", 1, "=E2>0.5", 1]])
    with pytest.raises(InputError, match=r"row 2, column D \(success\).*no saved result"):
        imported(tmp_path, path)


def test_input_past_a_limit_is_refused(tmp_path, monkeypatch):
    path = workbook(tmp_path / "t.xlsx", data=[HEAD])
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/media/large.bmp", bytes(2**21))
    monkeypatch.setattr(reader, "MAX_UNZIPPED_BYTES", 2**20)
    with pytest.raises(InputError, match="unzips to more than the limit of 1 MiB"):
        imported(tmp_path, path)
    monkeypatch.setattr(table, "MAX_TRIALS", 3)
    with pytest.raises(InputError, match="row 5: more rollouts than the limit of 3"):
        imported(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("columns", "rows", "message"),
    [
        ("trial,success", "t,1,1 t,2,0 t,2,1", "is there again, in row 4"),
        ("Trial No.,success,notes", "t,2,0,slip t,02,1,ok", "is there again, in row 3"),
        (
            "success,Progression (%)",
            "t,1,90 t,0,0.6",
            "row 3, column D (Progression (%)): '0.6' co",
        ),
        ("success,Goal recall %", "t,0,0 t,1,1", "row 3, column D (Goal recall %): '1' could be"),
        ("success", "t,1 t,0 Total,0", "row 4, column C (success): '0' is in a row that looks"),
        ("scene,success", "t,1,1 t,AVERAGE:,0.5", "row 3, column D (success): '0.5' is in a row"),
        ("success,trials", "t,1,10 t,0,10", "column D (trials) may give the trials behind"),
        ("Scene name,Scene No.,success", "t,lab,1,1", "and column D (Scene No.) could each be"),
    ],
)
def test_a_table_that_could_mean_two_things_is_refused(tmp_path, columns, rows, message):
    table = "\n".join([f"policy,task,{columns}", *(f"A,{row}" for row in rows.split())])
    with pytest.raises(InputError, match=re.escape(message)):
        imported(tmp_path, table)


def test_numbers_may_start_again_and_one_percent_is_read_among_others(tmp_path):
    table = "policy,task,day,trial,success,progression %\na,all,1,1,0,1\na,all,2,1,0,60"
    assert [row[-1] for row in scores(imported(tmp_path, table))] == [0.01, 0.6]


@pytest.mark.parametrize("scene", ["Scene No.", "Scene #", "scene id", "SceneID", "Scene number"])
def test_headers_are_known_as_people_word_them(tmp_path, scene):
    head = f"Policy name,Task ID,Task name,{scene},Seed no,Success?\n"
    run = imported(tmp_path, head + "a,9,t,4,0,1\na,9,t,4,1,0")
    assert run.plan.paired
    assert scores(run) == [("a", "t", 4, True, None), ("a", "t", 4, False, None)]


def test_a_slash_in_a_phrase_makes_no_suite(tmp_path):
    suites = dict.fromkeys(["open/close drawer", "Pick/Place cup", "pour 1/2", "1/2 cup", "x"], "")
    suites |= {
        "pick_<i>cup</i>": "",
        "libero_spatial/5": "libero_spatial",
        "tabletop/x": "tabletop",
    }
    suites |= {"libero_goal/turn on/off": "libero_goal", "RoboCasa/open it": "RoboCasa"}
    run = imported(tmp_path, "policy,task,success\n" + "".join(f"a,{t},1\n" for t in suites))
    assert {name: task.suite for name, task in run.plan.tasks.items()} == suites
