#include "triage/frames.h"

#include "base/list.h"
#include "triage/name.h"

enum {
    /* Windows names an address by the nearest export, however far that is. */
    FARTHEST_EXPORT = 0x2000,
    LONGEST_FUNCTION = 0x40000,
    DEEPEST_HANDLER = 6,
};

static const char system_modules[] =
    "libc.so* libc-2* libc.musl* ld-* ld.so* libpthread* libm.so* libm-2* libdl* librt* libstdc++* "
    "libc++* libgcc_s* libunwind* libatomic* libasan* libtsan* libubsan* liblsan* libclang_rt* "
    "vgpreload* libglib-2* libgobject-2* libffi* libsystem_* libdyld* dyld linux-vdso* linux-gate* "
    "[vdso] ntdll* kernel32* kernelbase* ucrtbase* msvcr* vcruntime* libc libswiftcore* libswift_* "
    "libobjc* libdispatch* corefoundation";

static const char system_files[] =
    "../sysdeps/* ./nptl/* ./malloc/* ./stdlib/* ./assert/* ./libio/* ./stdio-common/* ../csu/* "
    "*/sysdeps/* */include/c++/* */libstdc++-v3/* */libsanitizer/* */compiler-rt/* /rustc/* "
    "*/bits/string_fortified.h */bits/stdio2.h <frozen* node:* internal/* _testmain.go */lib/std/* "
    "lib/std/* */lib/zig/std/* "
    "*\\lib\\std\\* Swift/* libcore/* */libcore/* library/core/* */library/core/* <internal:* "
    "events.js module.js vm.js net.js fs.js timers.js assert.js node.js "
    "bootstrap_node.js "
    "_stream_* _http_* */node_modules/chai/* */node_modules/expect/* */node_modules/mocha/* "
    "*/node_modules/jest-* "
    " stdlib.ml */crystal/src/* dart:*";

static const char system_names[] =
    "std::* __gnu_cxx::* __cxxabiv1::* __cxa_* _Unwind_* __gxx_* core::* alloc::* __rust* rust_* "
    "__libc_* __pthread_* ___pthread_* pthread_* __lll_* lll_* futex_* __futex_* __GI_* _IO_* "
    "_dl_* dl_iterate_phdr "
    "__new_sem* sem_* do_futex_wait __condvar_* __kernel_* __syscall* __internal_syscall* syscall "
    "__mem* __str* __wmem* __wcs* __aeabi_* __aarch64_* __sync_* __atomic_* __x86.* __div* __udiv* "
    "__asan* __tsan* __ubsan* __msan* __lsan* __sanitizer* _int_* tcache_* unlink_chunk "
    "malloc_consolidate "
    "munmap_chunk sysmalloc malloc calloc realloc free cfree memcpy memmove memset memcmp memchr "
    "strlen strcmp strncmp strcpy strncpy strcat strchr strdup printf fprintf sprintf snprintf "
    "vfprintf vsnprintf __vsnprintf* __vfprintf* __printf* *printf_chk puts fputs fwrite qsort "
    "qsort_r msort_with_tmp _start start_thread thread_start "
    "clone clone3 __clone* sched_yield __sched_yield nanosleep __nanosleep* clock_nanosleep "
    "__clock_* usleep sleep pause poll __poll select __select epoll_wait sigsuspend __sigsuspend "
    "runtime.* runtime/* internal/* sync.* sync/* reflect.* testing.* "
    "_sanitizer* __hwasan* fuzzer::* testing::* backtrace __backtrace operator-> "
    "Array.* Promise.* Function.* JSON.* Generator.* "
    "File.* Enum.* Kernel#* Kernel.* Hash#* Array#* String#* Integer#* IO#* Class#* Enumerable#* "
    "Carp::* SB-* "
    "INVOKE-DEBUGGER ERROR "
    "time.* os.* os/* syscall.* io.* bufio.* bytes.* strings.* fmt.* log.* sort.* context.* net.* "
    "net/* github.com/stretchr/testify/* Stdlib.* Stdlib__* Base.* Core.* "
    "*CallSettingFrame* *FrameHandler4::* *FrameHandler3::* *CxxFrameHandler* _CxxThrowException "
    "__randomizedtesting.* org.opentest4j.* org.assertj.* org.hamcrest.* "
    "java.* javax.* jdk.* sun.* org.junit.* junit.* org.testng.* kotlin.* scala.* "
    "System.* Microsoft.* Internal.* Interop* Xunit.* NUnit.* <Module>* StubRoutines::*";

/* Atomic operations, which are inlined into the code that is at fault. */
static const char atomic_names[] =
    "*_atomic_* atomic_* *Atomic::* *AtomicAccess::* *::atomic::* Interlocked* _Interlocked*";
static const char ordered_accesses[] =
    "VolatileLoad* VolatileStore* *Relaxed_Load *Relaxed_Store *Acquire_Load *Release_Store "
    "*LoadAcquire *StoreRelease *LoadRelaxed *StoreRelaxed *load_acquire *store_release "
    "*load_relaxed *store_relaxed *release_store";
static const char atomic_words[] = "load store add sub inc dec and or xor cas cmpxchg xchg compare "
                                   "exchange swap fetch increment decrement get set read write";

static const char trampolines[] =
    "sigsegv sigbus sigill sigabrt segv_handler sigdie_handler CrashRecoverySignalHandler "
    "_sigtramp __restore_rt __restore __kernel_rt_sigreturn __kernel_sigreturn "
    "__default_sa_restorer __default_rt_sa_restorer KiUserExceptionDispatch* "
    "mainSynchSignalHandler masterSynchSignalHandler JVM_handle_linux_signal "
    "mono_sigsegv_signal_handler* sigabrt_signal_handler runtime.sigpanic "
    "llvm::sys::RunSignalHandlers SignalHandler signalHandler";

static const char fatal_names[] =
    "abort raise panic runtime.gopanic gsignal __assert_fail __assert_fail_base __assert_rtn "
    "__assert "
    "__assert_perror_fail "
    "__libc_message* __libc_fatal malloc_printerr __fortify_fail __chk_fail __stack_chk_fail* "
    "std::terminate __cxa_throw __cxa_rethrow __cxa_pure_virtual g_assertion_message* "
    "rust_begin_unwind *::rust_begin_unwind core::panicking::* std::panicking::begin_panic* "
    "std::panicking::rust_panic_with_hook "
    "ponyint_assert_fail V8_Fatal V8_Dcheck *::DefaultDcheckHandler node::Abort node::Assert "
    "node::OOMErrorHandler *::FatalProcessOutOfMemory "
    "monoeg_assert* monoeg_g_log* mono_assertion_message* mono_handle_native_crash "
    "VMError::report* report_vm_error report_vm_out_of_memory report_fatal report_should_not* "
    "DbgAssertDialog CHECK::Trigger _DbgBreakCheck* assertAbort PROCAbort *::HandleFatalError "
    "PROCEndProcess TerminateProcess "
    "doTracePoint javaTrace omrTrace TR::fatal_assertion* TR::assertion TR::trap "
    "base::debug::BreakDebugger base::debug::StackTrace::* *LogMessage::~LogMessage "
    "*LogMessage::Flush "
    "*LogMessage::Fail* *::HandleFatal *CheckError::~* *ImmediateCrash *::OS::Abort "
    "*::ReportApiFailure *::FromJustIsNothing *::ToLocalEmpty "
    "_d_assert* _d_throw* runtime.throw runtime.fatal runtime.fatalthrow sync.throw sync.fatal "
    "*maps.fatal "
    "ExceptionalCondition errfinish erts_exit* erl_exit erl_assert_error rb_bug* "
    "rb_assert_failure* "
    "caml_fatal_error caml_failed_assert lj_assert_fail MOZ_Crash* MOZ_NoReturn mozalloc_abort "
    "WTFCrash* *_assertionFailure *::report_fatal_error fancy_abort internal_error "
    "_PyObject_AssertFailed dart::Assert::Fail jl_throw ijl_throw jl_error* ijl_error* "
    "Py_FatalError _Py_FatalError* *::LogMessageFatal::* llvm_unreachable_internal "
    "*::llvm_unreachable_internal System.Environment.FailFast System.Diagnostics.Debug.Fail";

static const char reporter_words[] =
    "abort panic fatal die bail assert assertion fail failed failure terminate oops "
    "backtrace stacktrace failfast exceptional croak crash bugcheck exit";

/* Verbs that make a function a reporter only together with such a noun. */
static const char report_verbs[] = "report raise throw dump print log on handle";
static const char report_nouns[] = "error crash bug exception oom corruption violation core";

static const char helper_words[] =
    "free xfree dealloc deallocate alloc allocate malloc xmalloc calloc xcalloc realloc xrealloc "
    "delete destroy dispose release unref decref incref retain memcpy memmove memset copy strdup "
    "xstrdup strlen strcpy lock unlock check checked assert require ensure expect verify validate "
    "invariant must deref load store read write get set at put push pop append insert remove "
    "unlink";

const char *path_last(const char *path)
{
    const char *last = path;
    for (const char *at = path; *at; at++)
        if (*at == '/' || *at == '\\')
            last = at + 1;
    return last;
}

static bool is_distant_export(const Frame *frame)
{
    if (frame->file || frame->symbol_offset < FARTHEST_EXPORT)
        return false;
    const char *module = frame->module ?: "";
    bool is_unix = strchr(module, '/') || strstr(module, ".so") || strstr(module, ".dylib");
    return frame->symbol_offset >= LONGEST_FUNCTION ||
           !(is_unix || (*module && strstr(frame->function, "::")));
}

/* Most functions in JavaScript have no name, or one that many share, so the file comes first. */
static char *script_frame_name(const Frame *frame)
{
    if (!frame->function || strstr(frame->function, "<anonymous>"))
        return g_strdup(path_last(frame->file));
    return g_strdup_printf("%s:%s", path_last(frame->file), name_last(frame->function));
}

char *frame_name(const Frame *frame)
{
    if (frame->file && name_listed(frame->file, "*.js *.mjs *.cjs *.ts *.jsx *.tsx"))
        return script_frame_name(frame);
    if (!frame->function || !name_is_known(frame->function) || is_distant_export(frame))
        return NULL;
    g_autofree char *plain = name_plain(frame->function);
    if (!frame->file || !g_str_has_suffix(frame->file, ".py"))
        return g_steal_pointer(&plain);
    const char *module = path_last(frame->file);
    return g_strdup_printf("%.*s.%s", (int)(strlen(module) - strlen(".py")), module, plain);
}

static bool is_system_module(const char *path)
{
    g_autofree char *module = g_ascii_strdown(path_last(path), -1);
    return name_listed(module, system_modules);
}

static bool is_system_file(const char *file, const char *name)
{
    /* A function can be given the line of a template that was inlined into it. */
    if (name && strstr(file, "/include/c++/") && (strstr(name, "::") || name_is_main(name)))
        return false;
    if (g_str_has_suffix(file, ".jl")) /* Julia's own files are named without a folder. */
        return strstr(file, "/stdlib/v")
                   ? !strstr(file, "/test/")
                   : (g_str_has_prefix(file, "./") || g_str_has_prefix(file, ".\\")) &&
                         path_last(file) == file + 2;
    if (g_str_has_suffix(file, ".py"))
        return name_listed(file, "*/lib/python* */lib64/python* *\\Lib\\* */Lib/*") &&
               (!strstr(file, "-packages") || name_listed(file, "*pytest* *pluggy*"));
    return name_listed(file, system_files);
}

bool frame_is_atomic(const Frame *frame, const char *name)
{
    if (name_listed(name, ordered_accesses))
        return true;
    return (name_listed(name, atomic_names) ||
            (frame->file && strcasestr(path_last(frame->file), "atomic"))) &&
           name_has_word(name, atomic_words);
}

bool frame_is_system(const Frame *frame, const char *name)
{
    return (name && frame_is_atomic(frame, name)) ||
           (frame->module && is_system_module(frame->module)) ||
           (frame->file && is_system_file(frame->file, name)) ||
           (name && (name_listed(name, system_names) || g_str_has_prefix(name, "operator new") ||
                     g_str_has_prefix(name, "operator delete")));
}

bool frame_is_managed(const Frame *frame)
{
    return frame->file &&
           name_listed(frame->file, "*.py *.rb *.js *.mjs *.cjs *.ts *.jl *.lua *.java "
                                    "*.cs *.zig *.cr *.dart *.ml <string> <stdin> node:*");
}

bool frame_may_be_handler(const Frame *frame)
{
    return !frame->function && frame->module && !frame->offset &&
           name_listed(path_last(frame->module), "mono mono-sgen* mono-boehm libmono*");
}

bool frame_is_trampoline(const Frame *frame, const char *name)
{
    return frame->signal || (name && name_listed(name, trampolines));
}

bool frame_in_tests(const Frame *frame)
{
    return frame->file &&
           name_listed(
               frame->file,
               "test/* tests/* */test/* */tests/* *_test.* *.test.* *.spec.* *_spec.* *\\tests\\*");
}

bool name_is_test(const char *name)
{
    return name_has_word(name, "test tests testcase") ||
           name_listed(name, "*Test.* *Tests.* *Test:* *Tests:* test_* *::tests::*");
}

bool name_has_word(const char *name, const char *list)
{
    g_auto(GStrv) words = name_words(name);
    for (char **word = words; *word; word++)
        if (name_listed(*word, list))
            return true;
    return false;
}

bool name_is_fatal(const char *name)
{
    return name_listed(name, fatal_names);
}

bool name_is_reporter(const char *name)
{
    return name_has_word(name, reporter_words) ||
           (name_has_word(name, report_verbs) && name_has_word(name, report_nouns)) ||
           name_listed(name_last(name), "*stack_trace*") ||
           name_listed(name,
                       "*StackTrace* *ThrowHelper* *::Throw error *_error *_trap "
                       "*houldNotReach* *nreachable *nreachable_* *nreachableCode *UNREACHABLE*");
}

bool name_is_crash_handler(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name_last(name), -1);
    if (name_listed(lower, "*backtrace* *stacktrace* *stack_trace*"))
        return name_has_word(name, "print dump log show capture");
    return name_has_word(name, "handler handle") &&
           name_has_word(name, "crash segv sigsegv segfault sigfault fatal unhandled");
}

bool name_is_helper(const char *name)
{
    g_auto(GStrv) words = name_words(name);
    bool is_method = name_last(name) != name;
    return g_strv_length(words) <= (is_method ? 1U : 2U) && name_has_word(name, helper_words);
}

bool name_is_main(const char *name)
{
    return name_listed(name_last(name), "main Main <module> <Main>$") ||
           name_listed(name, "main.main.* *::main::*");
}

void frames_mark_trampoline(GPtrArray *frames)
{
    if (frames->len < 2 || frames->len > DEEPEST_HANDLER)
        return;
    bool is_reporting = false;
    each_in (Frame, earlier, frames) {
        g_autofree char *name = frame_name(earlier);
        if (earlier->signal)
            return;
        is_reporting |= name && name_is_reporter(name);
    }
    /* The C library's frames below main() look the same, so the frame above must look like a
     * handler. */
    Frame *frame = frames->pdata[frames->len - 1];
    const Frame *callee = frames->pdata[frames->len - 2];
    g_autofree char *name = frame_name(callee);
    bool is_handler = frames->len == 2 || !name || is_reporting ||
                      name_has_word(name, "handler handle signal sig sighandler segv crash fatal");
    frame->signal = is_handler && (!frame->module || is_system_module(frame->module)) &&
                    (!frame->function || g_str_equal(frame->function, "killpg")) &&
                    !frame_is_system(callee, name);
}
