"""Captioning many photos: in batches, into a file that can be resumed, on one machine or on a Ray cluster."""
