"""From bytes in any format to blocks of rows."""
