/* Only the static library holds this file. install_trees.c looks for its symbol. */
const char built_as_archive = 1;
