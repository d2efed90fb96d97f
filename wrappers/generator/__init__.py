"""Writes the MPI entry points of the tracer, for the functions that one MPI library exports."""
