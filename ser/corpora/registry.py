"""The corpora that `corpus.name` chooses from."""

from ser.corpora import casia, custom, emodb, iemocap, ravdess, synthetic

CORPORA = {
    "casia": casia.CORPUS,
    "custom": custom.CORPUS,
    "emodb": emodb.CORPUS,
    "iemocap": iemocap.CORPUS,
    "ravdess": ravdess.CORPUS,
    "synthetic": synthetic.CORPUS,
}
