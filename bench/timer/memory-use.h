/* How much memory is in use, as the system and the driver see it rather than as we count it. */
#pragma once

#include <glib.h>

/* The process's resident bytes, or -1. */
gint64 host_bytes_in_use(void);

/* The bytes that the process has on GPUs, or where the driver does not tell, those of all processes
 * on the first. -1 where there is none. */
gint64 device_bytes_in_use(void);
