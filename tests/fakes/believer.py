"""A capable model that holds to the facts and the answer that a test gives it."""

from tests.fakes.provider import NO_EDITS, agreeable


def printed(entity, attribute, value, label="", **more):
    fact = {"object": entity, "attribute": attribute, "value": value}
    return fact | {"source": "printed", "label": label} | more


def seen(entity, attribute, value):
    return {"object": entity, "attribute": attribute, "value": str(value), "source": "seen"}


def derived(attribute, value, formula):
    fact = {"object": "reasoning", "attribute": attribute, "value": value}
    return fact | {"source": "derived", "formula": formula}


def believing(answer, *facts, objects=(), remarks=(), **by_role):
    """Every seat gives that answer and edits nothing. `by_role` changes parts of a role's reply."""

    def reply(request):
        said = agreeable(request) | NO_EDITS | {"answer": answer, "grounds": []}
        if request.role == "blueprint":
            names = dict.fromkeys([*objects, *(each["object"] for each in facts)]) or ["page"]
            said |= {"objects": list(names), "attributes": list(facts)}
        if request.role in ("blueprint", "reader"):
            said["remarks"] = list(remarks)
        said |= by_role.get(request.role, {})
        if isinstance(said["answer"], str):
            said["answer"] = request.options.get(said["answer"], said["answer"])
        return said

    return reply
