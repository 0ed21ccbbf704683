"""A form, and a capable model that fills it in."""

from tests.fakes.provider import NO_EDITS

FORM = """\
seller: Which company issued this receipt?
date: {question: On what day was it issued?, type: date, day_first: true}
total: {question: What is the total to pay?, type: number}
signed: {question: Is it signed?, type: boolean}
paid_by: {question: How was it paid?, choices: [cash, card]}
"""
PRINTED = {"seller": "Harbour Books", "date": "05/03/2018", "total": "RM 7.00", "paid_by": "CASH"}
ANSWERS = PRINTED | {"signed": "not_shown"}


def filling(answers=ANSWERS, **by_role):
    """Gives those answers to the fields that it is asked for. A role can be made to differ."""

    def reply(seen):
        wanted = seen.schema["properties"]
        own = answers | by_role.get(seen.role, {})
        given = {"answer": {e: own[e] for e in wanted.get("answer", {}).get("properties", ())}}
        if seen.role == "blueprint":
            return NO_EDITS | given | {"objects": ["receipt"]}
        return NO_EDITS | given if "objects" in wanted else given

    return reply
