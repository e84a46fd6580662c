"""The default back end: DETR, SAM 2 and BlazePose, or their like."""
