"""A coverage-guided fuzzer for the line reader and repair. It needs `atheris`; see docs/safety.md."""

import sys
from io import BytesIO


def check(data):
    """Scan, draw and repair the bytes in memory. Nothing may raise, and a repair must be its own fixed point."""
    from transcript_doctor.analysis.loss import Analysis
    from transcript_doctor.commands import config, scanning
    from transcript_doctor.commands import opening as formats
    from transcript_doctor.commands.listing import Listing
    from transcript_doctor.core.entry import DoctorError
    from transcript_doctor.lint import engine
    from transcript_doctor.planning import plan as planner
    from transcript_doctor.report import documents
    from transcript_doctor.storage.source import FileSource

    try:
        transcripts = list(formats.load("/nowhere/session.jsonl", FileSource(BytesIO(data))))
    except DoctorError:
        return
    for transcript in transcripts:
        analysis = Analysis(transcript, transcript.clients(None))
        faults = engine.diagnose(analysis)
        scanning.describe(analysis, faults, config.Settings())
        if transcript.encoding or transcript.read_only:
            continue
        listing = Listing(analysis)
        listing.outline()
        documents.dump(documents.listing_document(listing))
        for wanted in (lambda fault: fault.severity == "error" and fault.fix.safe, lambda fault: True):
            plan = planner.plan(analysis, faults, wanted)
            assert plan.objection or not planner.plan(plan.analysis, plan.faults, wanted).steps


if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["transcript_doctor"]):
        check(b"")
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
