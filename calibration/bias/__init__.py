"""Bias audits: the judge as an instrument under test."""
