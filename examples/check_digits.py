"""An opponent that knows how account and card numbers check themselves.

A model and the reader can agree on a wrong digit. A check digit shows that up, and this opponent
then has the model read the number afresh. Use it with:

    bdog ask "What is the IBAN?" --image bill.png --set opponent=examples/check_digits.py:opponent
"""

import re

from bdog_graph import Edit


def is_valid(value):
    """None unless the value looks like an IBAN or a card number."""
    code = re.sub(r"[ -]", "", value).upper()
    if re.fullmatch(r"[A-Z]{2}\d\d[A-Z\d]{11,30}", code):  # ISO 13616
        return int("".join(str(int(each, 36)) for each in code[4:] + code[:4])) % 97 == 1
    if re.fullmatch(r"\d{4}([ -]\d{4}){3}", value):  # Luhn
        doubled = (int(each) * (1 + place % 2) for place, each in enumerate(reversed(code)))
        return sum(each // 10 + each % 10 for each in doubled) % 10 == 0
    return None


def opponent(seat):
    edits = []
    for entity in seat.graph.entities:
        for fact in entity.attributes:
            if is_valid(fact.value) is not False:
                continue
            # The model is not told the value, so it cannot simply agree with it.
            again = seat.ask(f"Copy the {fact.name} exactly as printed, and write nothing else.")
            about = {"entity": entity.name, "attribute": fact.name}
            reason = f"The check digits of {fact.value} do not add up."
            if is_valid(again := again.strip(" .\n")):
                edits.append(Edit(op="update", **about, value=again, basis="read", reason=reason))
            else:
                edits.append(Edit(op="prune", **about, value=fact.value, reason=reason))
    return edits
