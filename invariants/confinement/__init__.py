"""Has the operating system keep a system under test to its world's folders and servers."""
