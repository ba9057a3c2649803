"""SemEval-2020 Task 7, from the data to the submissions."""
