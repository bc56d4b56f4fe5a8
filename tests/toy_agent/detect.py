from transcript_doctor.adapter.detector import Detector, Match
from transcript_doctor.values import string


class ToyDetector(Detector):
    """Rows such as {"toy": 1, "key": "b", "after": "a", "who": "bot", "say": "Hello"}."""

    format = "toy"
    name = "Toy"

    def match(self, record):
        return Match.SURE if record.get("toy") == 1 and string(record.get("key")) else Match.NONE


DETECTOR = ToyDetector()
