"""A picture's top concepts, which of a caption's words are novel, and the back-off captions."""

from collections.abc import Sequence

from torch import Tensor

from noc.entities.rewrite import listed
from noc.grammar import UNCOUNTED
from noc.records import Tag
from noc.scene import Scene
from noc.text import sentence, tokenize, word_set
from noc.vision.catalogue import Thing
from noc.vision.objects import Sighting
from noc.vocabulary import Vocabulary

MOST_TAGS = 8
VAGUE = word_set(
    "top side front group couple bunch lot one area picture photo image view piece pair background middle sits stands "
    "close types number variety"
)
"""Words that head phrases and say nothing about the picture."""
ARTWORK = word_set("painting drawing cartoon picture portrait art book comic puzzle jacket poster paper mural easel")
"""Names for the picture itself, not for what it shows."""
CLEAR = 0.55


class Tagger:
    def __init__(self, vocabulary: Vocabulary, things: Sequence[Thing]) -> None:
        self._words = vocabulary.words
        self._unpaired, self._paired_names = frozenset(vocabulary.unpaired), set(vocabulary.paired_names)
        self._taggable = vocabulary.mask(set(vocabulary.nouns) - VAGUE - set(vocabulary.withheld))
        self._things = {thing.name: thing for thing in things if thing.everyday}

    def _is_novel(self, sighting: Sighting) -> bool:
        return sighting.taught or sighting.thing.name not in self._paired_names

    def tags(self, logits: Tensor, scene: Scene | None = None) -> list[Tag]:
        """The likeliest nouns and the sighted object, best first."""
        seen = logits.sigmoid() * self._taggable
        tags: dict[str, Tag] = {}
        if scene and (sighting := scene.sighting):
            name, score = sighting.thing.name, round(sighting.probability, 3)
            tags[name] = Tag(name=name, score=score, novel=self._is_novel(sighting), meaning=sighting.meaning or None)
        scores, tokens = seen.topk(min(2 * MOST_TAGS, len(seen)))
        for score, word in zip(scores.tolist(), (self._words[token] for token in tokens), strict=True):
            repeats = not tags.keys().isdisjoint((word, f"{word}s", f"{word}es", word[:-1], word[:-2]))
            if len(tags) < MOST_TAGS and not repeats and (score >= 0.03 or not tags):
                novel = word in self._unpaired
                meaning = self._things[word].meaning if novel and word in self._things else None
                tags[word] = Tag(name=word, score=round(score, 3), novel=novel, meaning=meaning or None)
        return sorted(tags.values(), key=lambda tag: -tag.score)

    def novel_words(self, scene: Scene) -> frozenset[str]:
        sighting = scene.sighting
        names = (sighting.thing.name, sighting.thing.plural) if sighting and self._is_novel(sighting) else ()
        return self._unpaired.union(names)

    def plainly(self, scene: Scene) -> list[str]:
        """What kind of picture it is, and of what if that is clear; nothing for an ordinary photo."""
        if not (scene.medium and scene.medium.likely):
            return []
        words = scene.medium.kind.called.split()
        if not scene.medium.kind.depicts:
            return words
        things = [scene.sighting.thing] if scene.sighting and scene.sighting.probability > CLEAR else []
        things += [self._things[t.name] for t in self.tags(scene.logits) if t.name in self._things and t.score > CLEAR]
        thing = next((thing for thing in things if ARTWORK.isdisjoint(tokenize(thing.name))), None)
        return [*words, "of", *filter(None, [thing.article, thing.name])] if thing else words

    def back_off(self, tags: Sequence[Tag], scene: Scene, entities: bool) -> list[str]:
        """The paper's templates (section 3), as words."""
        subjects = [listed([person.name for person in scene.people])] if scene.people else []
        subjects += [scene.landmark.landmark.name] if scene.landmark else []
        if entities and subjects:
            return ["a", "picture", "of", " at ".join(subjects)]
        if plain := self.plainly(scene):
            return ["this", "looks", "like", *plain]
        if not tags:
            return ["a", "picture"]
        thing = scene.sighting.thing if scene.sighting else self._things.get(tags[0].name)
        counted = f"{tags[0].name}s" in self._words and tags[0].name not in UNCOUNTED
        subject = [thing.article, thing.name] if thing else ["a" * counted, tags[0].name]
        return ["this", "image", "is", "about", *filter(None, subject)]


def spelt_as_in(caption_words: Sequence[str], words: Sequence[str]) -> list[str]:
    """`words` with the capital that the first of a caption takes."""
    return [sentence([word])[:-1] if word == caption_words[0] else word for word in words]
