/* Turns SIGINT, SIGTERM and SIGHUP into a wish to stop. */
#pragma once

/* A second SIGINT, a second or more after the first signal, ends the process at once. */
void signals_catch(void);
/* The first that came; 0 if none has. */
int signals_caught(void);
/* Ends the process by that signal, so that a shell's loop ends too. */
void signals_die_of(int number);
