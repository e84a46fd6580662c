"""Reading footage, and finding its shots."""
