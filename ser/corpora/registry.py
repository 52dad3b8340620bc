"""The corpora that `corpus.name` chooses from."""

from ser.core.registry import Registry
from ser.corpora.base import Corpus

CORPORA = Registry[Corpus]("corpus", "ser.corpora", "CORPUS")
