"""An analyst's table, from a raw file to rules, a picture and SQL.

Writes customers.csv (made-up data), churn.svg, churn.html and churn.sql.
"""

import random
from pathlib import Path

import id3rs

# An export as they come: semicolons, an id column, text, and gaps marked in two ways.
rng = random.Random(0)
lines = ["customer;contract;months;support calls;region;churn"]
for number in range(3000):
    contract, months, calls = rng.choice(["monthly", "yearly", "two years"]), rng.randint(1, 60), rng.randint(0, 6)
    risk = 0.85 if contract == "monthly" and months <= 12 else 0.7 if calls >= 5 else 0.05
    region, churn = rng.choice(["north", "south", "east", "west", "N/A"]), "leaves" if rng.random() < risk else "stays"
    lines.append(f"C-{number:05};{contract};{months if rng.random() < 0.97 else ''};{calls};{region};{churn}")
Path("customers.csv").write_text("\n".join(lines) + "\n")

tree = id3rs.fit("customers.csv", "churn")
print(tree.summary(), tree.importances(), tree.rules(), sep="\n\n")
print(f"\nThe strongest rule: {max(tree.rules(), key=lambda rule: rule.lift)}")

customer = {"contract": "monthly", "months": 4, "support calls": 1, "region": None}
print(f"\n{tree.explain(customer)}")
tree.draw("churn.svg", highlight=customer)
tree.draw("churn.html")

Path("churn.sql").write_text(tree.to_sql("customers", dialect="sqlite"))
