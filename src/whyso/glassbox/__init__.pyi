from .classifiers import AutomatonClassifier as AutomatonClassifier
from .classifiers import LinearClassifier as LinearClassifier
from .classifiers import RulesClassifier as RulesClassifier
from .classifiers import TreeClassifier as TreeClassifier
from .classifiers import load as load
