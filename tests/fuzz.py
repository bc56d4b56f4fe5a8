"""A coverage-guided fuzzer for the line reader and repair. It needs `atheris`; see docs/architecture.md."""

import sys
from io import BytesIO


def check(data):
    """Scan, draw and repair the bytes in memory. Nothing may raise, and a repair must be its own fixed point."""
    from transcript_doctor.analysis.loss import Analysis
    from transcript_doctor.checking import config, scanning
    from transcript_doctor.checking.listing import Listing
    from transcript_doctor.commands.show import diagnosis_of
    from transcript_doctor.errors import DoctorError
    from transcript_doctor.lint.engine import diagnose
    from transcript_doctor.planning.plan import plan_repair
    from transcript_doctor.report import documents
    from transcript_doctor.sessions.open import sessions_in
    from transcript_doctor.storage.source import FileSource

    try:
        sessions = list(sessions_in("/nowhere/session.jsonl", FileSource(BytesIO(data))))
    except DoctorError:
        return
    for session in sessions:
        analysis = Analysis(session)
        faults = diagnose(analysis)
        scanning.describe(analysis, faults, config.Settings())
        if session.origin.read_only:
            continue
        listing = Listing(analysis)
        listing.outline()
        documents.dump(documents.listing_document(listing, diagnosis_of(analysis, faults, config.Settings()), []))
        for wanted in (lambda fault: fault.severity == "error" and fault.fix.safe, lambda fault: True):
            plan = plan_repair(analysis, faults, wanted)
            assert not plan_repair(plan.analysis, plan.faults, wanted).steps


if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["transcript_doctor"]):
        check(b"")
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
