"""A scoring service's inner loop: load a model once, then answer one JSON request at a time.

Writes model.json.
"""

import json

import id3rs

# Training happens elsewhere, and only the model file reaches the service.
payments = {
    "channel": ["web", "web", "web", "web", "shop", "shop", "shop", "app", "app"],
    "amount": [20, 45, 800, 950, 30, 700, 900, 15, 990],
    "outcome": ["accept", "accept", "review", "review", "accept", "accept", "accept", "accept", "review"],
}
id3rs.fit(payments, "outcome", algorithm="cart").save("model.json")

# A tree never changes, so all the service's threads can share this one.
tree = id3rs.load("model.json")


def answer(request: str) -> dict[str, object]:
    """Score one payment. The reasons cost more than the decision, so only a review gets them."""
    row = json.loads(request)
    try:
        decision = tree.predict_one(row, on_unseen="error")
    except id3rs.Error as error:
        return {"error": str(error)}
    if decision == "accept":
        return {"decision": decision}
    return {"decision": decision, "reasons": [f"{step.feature} {step.condition}" for step in tree.explain(row).steps]}


for request in (
    '{"channel": "shop", "amount": 25}',
    '{"channel": "web", "amount": 870}',
    '{"channel": "phone", "amount": 870}',
    '{"channel": "web"}',
):
    print(json.dumps(answer(request)))
