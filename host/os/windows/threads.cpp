// GCC's runtime for Windows starts a thread, and only then reads its handle from a record that the
// thread frees as it ends. A very short thread could therefore not be joined. The linker sends
// every start of a thread here, where the thread is kept from ending until its start has returned.

#include <memory>
#include <mutex>

namespace gv::os {

using ThreadBody = void* (*)(void*);

int start_thread_unguarded(void* handle, ThreadBody body,
                           void* argument) __asm__("__real___gthr_win32_create");
int start_thread(void* handle, ThreadBody body,
                 void* argument) __asm__("__wrap___gthr_win32_create");

namespace {

struct ThreadStart {
  ThreadBody body;
  void* argument;
  std::mutex under_way;
};

void* run_and_outlive_start(void* shared) {
  const std::unique_ptr<std::shared_ptr<ThreadStart>> own(
      static_cast<std::shared_ptr<ThreadStart>*>(shared));
  ThreadStart& start = **own;
  void* result = start.body(start.argument);
  const std::lock_guard returned(start.under_way);
  return result;
}

}  // namespace

int start_thread(void* handle, ThreadBody body, void* argument) {
  const auto start = std::make_shared<ThreadStart>(body, argument);
  const std::lock_guard starting(start->under_way);
  auto* share = new std::shared_ptr(start);
  const int error = start_thread_unguarded(handle, run_and_outlive_start, share);
  if (error != 0) {
    delete share;
  }
  return error;
}

}  // namespace gv::os
