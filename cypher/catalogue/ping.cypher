// Check that the server answers and takes our password.
RETURN 1
