/* For a link that takes in Jansson's archive, with --wrap=stdin.
 *
 * Debian's refers to stdin in a way that only a program can, and no shared object. It does so to
 * name a stream in an error, and this library gives it no stream, so any variable will do. */
void *__wrap_stdin;
