"""What calls return: values that print, plot and turn into frames."""
