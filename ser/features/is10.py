"""The INTERSPEECH 2010 paralinguistic set: 1,582 values."""

from ser.features.smile import Is10

Group = Is10
