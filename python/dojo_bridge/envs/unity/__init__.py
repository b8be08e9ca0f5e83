"""The connection to the Editor and to built players, and starting those."""
