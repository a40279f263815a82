"""A classroom tour: entropy and ID3 on five mushrooms, pruning on eight dogs, then honest error.

Writes mushrooms.svg and, if matplotlib is installed, learning_curve.png.
"""

import importlib.util
import random

import id3rs

mushrooms = {
    "Color": ["red", "brown", "brown", "green", "red"],
    "Size": ["small", "small", "large", "small", "large"],
    "Points": ["yes", "no", "yes", "no", "no"],
    "Eatability": ["toxic", "eatable", "eatable", "eatable", "eatable"],
}
print(f"Entropy of the label: {id3rs.entropy(mushrooms['Eatability']):.4f} bits")
print(f"Left once Color is known: {id3rs.conditional_entropy(mushrooms, 'Color', 'Eatability'):.4f} bits")
tree = id3rs.fit(mushrooms, "Eatability", algorithm="id3")
print(tree, tree.show_work(mushrooms, "Eatability"), sep="\n\n")
tree.draw("mushrooms.svg")

# The same dogs, judged twice: the tree learns the first verdicts and is pruned on the second.
dogs = {
    "Color": ["brown", "black", "black", "black", "white", "white", "white", "red"],
    "Fur": ["ragged", "ragged", "smooth", "curly", "curly", "curly", "smooth", "ragged"],
    "Size": ["small", "big", "big", "small", "small", "big", "small", "big"],
}
good, bad = "well-behaved", "dangerous"
tree = id3rs.fit(dogs, [good, bad, bad, good, good, bad, bad, good], algorithm="id3")
pruned = tree.prune(dogs, [good, good, bad, good, good, good, bad, good])
print(f"\nGrown, {tree.n_nodes} nodes:\n{tree}\n\nPruned, {pruned.n_nodes} nodes:\n{pruned}")

# One verdict in ten is wrong here. A full tree learns those too, which only held-back rows reveal.
rng = random.Random(0)
kennel = [{name: rng.choice(values) for name, values in dogs.items()} for _ in range(600)]
for dog in kennel:
    dog["Age"] = round(rng.uniform(1, 14), 1)
    is_dangerous = dog["Fur"] == "smooth" or (dog["Size"] == "big" and dog["Age"] < 5)
    dog["Verdict"] = bad if is_dangerous != (rng.random() < 0.1) else good
for algorithm in ("id3", "auto"):
    print(f"\nCross-validation of {algorithm}:\n{id3rs.cross_validate(kennel, 'Verdict', algorithm=algorithm)}")

curve = id3rs.learning_curve(kennel, "Verdict", algorithm="id3")
print(f"\n{curve}")
if importlib.util.find_spec("matplotlib"):
    curve.plot().figure.savefig("learning_curve.png")
