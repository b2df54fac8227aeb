"""Ranking methods over many data sets and seeds. docs/study.md gives the reasoning."""
