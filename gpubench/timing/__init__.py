"""Repeated timing of our back ends and their peers. docs/compare.md is the manual."""
