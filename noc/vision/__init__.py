"""The frozen backbone, and the detectors of words and objects that read its features."""
