"""A small world of films, and questions on it whose answers are found by plain set operations."""

import random

DIRECTOR, ACTOR, GENRE = ("directed_by", True), ("starring", True), ("genre", True)
DIRECTED, ACTED_IN = ("directed_by", False), ("starring", False)
TEMPLATES = {
    "who directed {}": (DIRECTOR,),
    "who acted in {}": (ACTOR,),
    "which films did {} direct": (DIRECTED,),
    "who directed the films that {} acted in": (ACTED_IN, DIRECTOR),
    "which other films share a director with {}": (DIRECTOR, DIRECTED),
    "what genres are the films that share actors with {}": (ACTOR, ACTED_IN, GENRE),
}


class Studio:
    def __init__(self, folder):
        self.folder, draw = folder, random.Random(0)
        self.facts = []
        for film in range(60):
            self.facts += [
                (f"Film{film}", "directed_by", f"Director{film % 20}"),
                (f"Film{film}", "genre", f"Genre{draw.randrange(12)}"),
                *((f"Film{film}", "starring", f"Actor{n}") for n in draw.sample(range(50), 2)),
            ]
        self.entities = sorted({end for fact in self.facts for end in fact[::2]})

    def follow(self, topic, path):
        reached = {topic}
        for relation, forward in path:
            edges = (fact if forward else fact[::-1] for fact in self.facts)
            reached = {t for h, r, t in edges if r == relation and h in reached} - {topic}
        return reached

    def examples(self, split, hops=(1, 2, 3), brackets=True):
        """A file of questions. No topic of `test` is one of `train`."""
        lines = [
            f"{template.format(f'[{topic}]' if brackets else topic)}\t{'|'.join(sorted(answers))}\n"
            for template, path in TEMPLATES.items()
            for topic in self.entities
            if len(path) in hops and topic.endswith(("3", "7")) == (split == "test")
            if (answers := self.follow(topic, path))
        ]
        return self.write(f"{split}{hops}{brackets}", "".join(lines))

    def write(self, name, text):
        path = self.folder / f"{name}.tsv"
        path.write_text(text, "utf-8")
        return path
