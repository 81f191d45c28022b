"""Findings as their readers want them: the papers' tables, a summary, a workbook and a report."""
