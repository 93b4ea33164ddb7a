"""Samples what the job uses, for `gpunb report`. docs/report.md says what each figure means."""
