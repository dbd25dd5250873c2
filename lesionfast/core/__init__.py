"""What every other package rests on: types, checks, the photograph, the outline and errors."""
