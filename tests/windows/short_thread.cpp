// Joins a thread whose starter was held up, as on a busy machine. The linker puts the functions
// here in place of the system's.

#include <malloc.h>
#include <windows.h>

#include <cstring>
#include <iostream>
#include <thread>

using Resume = DWORD (*)(HANDLE);
extern const Resume resume_at_once __asm__("__real___imp_ResumeThread");
extern const Resume resume_and_linger __asm__("__wrap___imp_ResumeThread");
void free_unspoiled(void* block) __asm__("__real_free");
void spoil_and_free(void* block) __asm__("__wrap_free");

const Resume resume_and_linger = [](HANDLE thread) {
  const DWORD result = resume_at_once(thread);
  WaitForSingleObject(thread, 500);
  return result;
};

void spoil_and_free(void* block) {
  if (block != nullptr) {
    std::memset(block, 0xdd, _msize(block));
  }
  free_unspoiled(block);
}

int main() {
  std::thread([] { std::cout << "ran\n"; }).join();
  std::cout << "joined\n";
}
