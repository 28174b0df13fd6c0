/* The five required functions, over malloc, with one device. */
#ifndef TESTS_PLAIN_TABLE_H
#define TESTS_PLAIN_TABLE_H

#include <tenon/plugin.h>

tn_plugin plain_table(const tn_host *services);

#endif
