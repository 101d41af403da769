"""Survey tools, which write more rows of headings under the header."""

_QUALTRICS = {("StartDate", "Start Date"), ("ResponseId", "Response ID")}
_SURVEY_MONKEY = {("Respondent ID", ""), ("RespondentID", "")}


def extra_headings(rows: list[list[str]]) -> int:
    """How many rows after the first are headings too."""
    # Qualtrics has the questions' wording, and then, in CSV and TSV, their ids in JSON.
    for index, cells in enumerate(rows[1:3], start=1):
        if any(cell.startswith('{"ImportId"') for cell in cells):
            return index
    stacked = set(zip(*rows[:2], strict=False))
    return int(bool(stacked & (_QUALTRICS | _SURVEY_MONKEY)))
