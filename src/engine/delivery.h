/* Hands findings to the report. The caller does not hold the engine lock. */
#pragma once

#include "src/checks/account.h"

/* Empties the outbox. */
void deliver_outbox(struct outbox *outbox);

/* Frees the account, which may be NULL. */
void deliver_account(struct account *account);

/* The one warning for the pairs that the checks have held back. */
void deliver_undecided(void);
