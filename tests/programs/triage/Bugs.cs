// One exception for each argument. Those whose names share a stem are near twins.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

static class Bugs
{
    static readonly int Seed = System.Diagnostics.Process.GetCurrentProcess().Id % 90 + 5;
    static List<int> missing = null;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void BindField() { missing.Add(1); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void BindMethod() { missing.Add(2); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ReadToken() { Console.WriteLine(new Dictionary<int, int>()[Seed]); }

    static void LoadType()
    {
        try { ReadToken(); }
        catch (Exception cause) { throw new TypeLoadException("type T" + Seed, cause); }
    }

    static void Main(string[] arguments)
    {
        if (arguments[0] == "cs-field") BindField();
        if (arguments[0] == "cs-method") BindMethod();
        LoadType();
    }
}
