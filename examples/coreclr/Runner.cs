using System;
using System.IO;

// Behaves as CoreCLR's merged runners do: it announces each case, logs it as it ends, writes the
// results when all have run, and returns 100 whatever they were. Its assembly's name picks the
// second case.
static class Runner
{
    static string Run(string name, Action test)
    {
        Console.WriteLine("{0:HH:mm:ss.fff} Running test: {1}", DateTime.UtcNow, name);
        try {
            test();
            Console.WriteLine("{0:HH:mm:ss.fff} Passed test: {1}", DateTime.UtcNow, name);
            return $"<test name=\"{name}\" result=\"Pass\"></test>\n";
        } catch (Exception e) {
            Console.WriteLine("{0:HH:mm:ss.fff} Failed test: {1}", DateTime.UtcNow, name);
            return $"<test name=\"{name}\" result=\"Fail\"><failure exception-type=\"{e.GetType()}\">" +
                   $"<message><![CDATA[{e.Message}]]></message>" +
                   $"<stack-trace><![CDATA[{e.StackTrace}]]></stack-trace></failure></test>\n";
        }
    }

    static void Compare()
    {
        throw new InvalidOperationException("the planted failure");
    }

    static int Main(string[] args)
    {
        string assembly = typeof(Runner).Assembly.GetName().Name;
        string log = assembly + ".tempLog.xml";
        Action<string, Action> add = (name, test) => File.AppendAllText(log, Run(name, test));

        File.WriteAllText(log, $"<assembly name=\"{assembly}\">\n");
        add("Lists.Threads()", () => Alloc.Run(int.Parse(args[0]), int.Parse(args[1])));
        if (assembly == "Failing")
            add("Lists.Compare()", Compare);
        if (assembly == "Crashing")
            add("Interop.Handles()", () => Crash.Main());
        add("Heap.Collect()", GC.Collect);
        File.AppendAllText(log, "</assembly>\n");

        File.WriteAllText(assembly + ".testResults.xml",
                          $"<assemblies>\n{File.ReadAllText(log)}</assemblies>\n");
        return 100;
    }
}
