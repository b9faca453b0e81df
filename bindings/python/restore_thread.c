/* Before 3.14, Python ends a daemon thread that asks for its lock during shutdown. Unwinding that
   thread through C++ would abort the process, so it stops here for good, as it does in 3.14. */
#include <Python.h>
#include <pthread.h>
#include <unistd.h>

static void Park(void* unused) {
  (void)unused;
  for (;;) pause();
}

void TenonRestoreThread(PyThreadState* thread) {
  pthread_cleanup_push(Park, NULL);
  PyEval_RestoreThread(thread);
  pthread_cleanup_pop(0);
}
