using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

// Runs a planted race beside some work of the runtime's own: the one in libracing.so, or with an
// argument one in this program, which is code that the JIT generates.
static class Racing
{
    [DllImport("racing")]
    static extern int race_main();

    sealed class Profiler
    {
        public int Samples;
    }

    static volatile Profiler profiler = new Profiler();

    static void Work(int steps)
    {
        var names = new Dictionary<int, string>();
        for (int i = 0; i < steps; i++)
            names[i % 500] = i.ToString();
    }

    // The field is read twice, and another thread can clear it in between.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Report()
    {
        if (profiler != null)
            profiler.Samples++;
    }

    static int ManagedRace()
    {
        var detacher = new Thread(() => {
            Work(9000);
            profiler = null;
        });
        detacher.Start();
        Work(3000);
        Report();
        detacher.Join();
        return 0;
    }

    static int Main(string[] args)
    {
        var other = new Thread(() => Work(20000));
        other.Start();
        int status = args.Length > 0 ? ManagedRace() : race_main();
        other.Join();
        return status;
    }
}
