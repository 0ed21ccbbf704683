"""Scripted reviewers, who work through one queue as the page does, but less tidily."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.server.running import token_of

USERS = ("third", "fourth", "third", "fourth")  # each in two tabs


def review_together(urls, options="AB"):
    """Returns each decision that was sent: its thread, request, answer, sender and HTTP status."""
    with ThreadPoolExecutor(len(USERS)) as pool:
        each = pool.map(lambda seat: _review(urls[seat % len(urls)], seat, options), range(4))
        return [sent for some in each for sent in some]


def _review(url, seat, options):
    chance, user, sent = random.Random(seat), USERS[seat], []
    headers = {"Authorization": f"Bearer {token_of(user)}"}
    with httpx.Client(base_url=f"{url}/debates/", headers=headers, timeout=120) as client:
        while (given := client.post("next", json={"tab": str(seat)}).json())["in_all"]:
            thread = given["thread"]
            if chance.random() < 0.2:  # opened from the list, though somebody else may hold it
                thread = next((e["thread"] for e in client.get("waiting").json()["waiting"]), None)
            request = thread and client.post(f"{thread}/view", json={}).json().get("request")
            time.sleep(chance.uniform(0, 0.3))
            if request:
                decision = {"request": request, "answer": chance.choice(options)}
                for _ in range(chance.choice([1, 1, 1, 2])):  # as if the reply had been lost
                    status = client.post(f"{thread}/decide", json=decision).status_code
                    sent.append(decision | {"thread": thread, "user": user, "status": status})
    return sent


def assert_each_decided_once(sent, results):
    """`results` holds each row's Result, by thread."""
    assert set(Counter(each["status"] for each in sent)) == {200, 409}
    taken = [each for each in sent if each["status"] == 200]
    assert sorted(each["thread"] for each in taken) == sorted(results)
    for each in taken:
        (review,) = (result := results[each["thread"]])["reviews"]
        recorded = (review["request"], review["reviewer"], result["answer"])
        assert recorded == (each["request"], each["user"], each["answer"])
