"""Skill scores, intervals and calibration: arrays in, numbers out."""
