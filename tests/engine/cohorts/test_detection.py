from tests.support.reader_study import write_hot_spots


def test_suggestions_are_scored_as_marks_beside_a_baseline(cli, tmp_path):
    cohort = write_hot_spots(tmp_path)
    found = cli("evaluate", cohort, "--find", "-o", tmp_path / "out", "--json").json
    assert [found[key] for key in ("cases", "lesions", "found", "false_marks")] == [4, 2, 2, 2]
    assert (found["fom"], found["area"]) == ("AFROC", 0.75)
    assert found["curves"]["FROC"] == {"x": [0, 0, 0.25, 0.25, 0.5], "y": [0, 0.5, 0.5, 1, 1]}
    assert found["baseline"]["found"] == 2 and "row 6" in found["notes"][1]
    assert cli("mrmc", tmp_path / "out", "--json").json["fom"]["AFROC"][0] == [0.75]
    assert (tmp_path / "out" / "froc.png").is_file()
