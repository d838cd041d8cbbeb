"""Finding, vetting and naming learners."""
