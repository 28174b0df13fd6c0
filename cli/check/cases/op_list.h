/* The cases of the ops, from the tables of samples and forms. */
#ifndef CLI_CHECK_OP_LIST_H
#define CLI_CHECK_OP_LIST_H

#include "check/cases/case_list.h"

void op_list_add_all(case_list *list);

#endif
